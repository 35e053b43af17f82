package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"
)

type configNode struct {
	Version int               `json:"version"`
	Config  map[string]string `json:"config"`
}

// Overrides reads the dynamic configs of an entity such as topics/orders or brokers/3.
func (s *Session) Overrides(ctx context.Context, entity string) (map[string]string, error) {
	var node configNode
	_, err := s.GetJSON(ctx, "/config/"+entity, &node)
	return node.Config, err
}

// EditOverrides changes some of an entity's configs. The node holds them all,
// so it is written only if nobody else has written it since it was read.
func (s *Session) EditOverrides(ctx context.Context, entity string, edit func(map[string]string)) error {
	var err error
	for range 20 {
		if err = s.editOnce(ctx, "/config/"+entity, edit); !errors.Is(err, ErrBadVersion) && !errors.Is(err, ErrNodeExists) {
			break
		}
	}
	if err != nil {
		return err
	}
	// Brokers reload a config only after this notice.
	notice := fmt.Appendf(nil, `{"version":2,"entity_path":%q}`, entity)
	return s.create(ctx, "/config/changes/config_change_", notice, zk.FlagSequence)
}

func (s *Session) editOnce(ctx context.Context, path string, edit func(map[string]string)) error {
	stored, err := s.Get(ctx, path)
	exists := !errors.Is(err, ErrNoNode)
	if exists && err != nil {
		return err
	}
	node := configNode{Version: 1, Config: map[string]string{}}
	if len(stored.Data) > 0 {
		if err := json.Unmarshal(stored.Data, &node); err != nil {
			return fmt.Errorf("ZooKeeper node %s: %w", s.root+path, err)
		}
	}
	edit(node.Config)
	data, err := json.Marshal(node)
	if err != nil {
		return err
	}
	if !exists {
		return s.Create(ctx, path, data)
	}
	return s.Set(ctx, path, data, stored.Version)
}
