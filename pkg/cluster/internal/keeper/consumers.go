package keeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-zookeeper/zk"

	"example.com/kafka-pipekit/pkg/assign"
)

// Group is what lies under /consumers/ID.
type Group struct {
	ID      string
	Offsets map[assign.TopicPartition]int64
	Members []string // the consumers that are running
	Err     error    // why some of it could not be read
}

// Groups reads the wanted groups. A node that holds no offset fails its group alone.
func (s *Session) Groups(ctx context.Context, wantGroup, wantTopic func(string) bool) ([]Group, error) {
	ids, err := s.childrenIfAny(ctx, "/consumers")
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !wantGroup(id) })
	groups := make([]Group, len(ids))
	return groups, Each(len(ids), func(i int) error {
		group := &groups[i]
		group.ID, group.Offsets = ids[i], map[assign.TopicPartition]int64{}
		err := s.readGroup(ctx, group, wantTopic)
		if errors.Is(err, zk.ErrNoAuth) || errors.Is(err, errNotAnOffset) {
			group.Err, err = err, nil
		}
		return err
	})
}

var errNotAnOffset = errors.New("not a partition's offset")

func (s *Session) readGroup(ctx context.Context, group *Group, wantTopic func(string) bool) (err error) {
	root := "/consumers/" + group.ID
	if group.Members, err = s.childrenIfAny(ctx, root+"/ids"); err != nil {
		return err
	}
	topics, err := s.childrenIfAny(ctx, root+"/offsets")
	if err != nil {
		return err
	}
	var mutex sync.Mutex
	for _, topic := range slices.DeleteFunc(topics, func(topic string) bool { return !wantTopic(topic) }) {
		numbers, err := s.childrenIfAny(ctx, root+"/offsets/"+topic)
		if err != nil {
			return err
		}
		err = Each(len(numbers), func(i int) error {
			path := root + "/offsets/" + topic + "/" + numbers[i]
			node, err := s.Get(ctx, path)
			if err != nil {
				return ignoreMissing(err)
			}
			text := strings.TrimSpace(string(node.Data))
			if text == "" { // created, not yet written
				return nil
			}
			number, numberErr := strconv.ParseUint(numbers[i], 10, 31)
			offset, offsetErr := strconv.ParseInt(text, 10, 64)
			if numberErr != nil || offsetErr != nil {
				return fmt.Errorf("ZooKeeper node %s holds %.40q: %w", s.root+path, text, errNotAnOffset)
			}
			mutex.Lock()
			defer mutex.Unlock()
			if offset >= 0 {
				group.Offsets[assign.TopicPartition{Topic: topic, Partition: int32(number)}] = offset
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) childrenIfAny(ctx context.Context, path string) ([]string, error) {
	names, err := s.Children(ctx, path)
	slices.Sort(names)
	return names, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, ErrNoNode) {
		return nil
	}
	return err
}
