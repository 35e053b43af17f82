package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
	"example.com/kafka-pipekit/pkg/wait"
)

// retry repeats attempt until it succeeds, fails for good, or the request's time is up.
func (c *Cluster) retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var earlier error
	for pause := (wait.Backoff{Next: 6 * time.Millisecond, Longest: 500 * time.Millisecond}); ; {
		err := attempt(ctx)
		if err == nil || !Transient(err) || errors.Is(err, errStillSilent) {
			return err
		}
		if earlier != nil && ctx.Err() != nil && errors.Is(err, wire.ErrNoAnswer) {
			err = earlier // the last attempt was merely cut short
		}
		earlier = err
		if ended := pause.Sleep(ctx); errors.Is(ended, context.Canceled) {
			return ended
		} else if ended != nil {
			return err
		}
	}
}

// send makes one attempt at a request.
func send[R kmsg.Response](ctx context.Context, conn *wire.Conn, request kmsg.Request) (reply R, err error) {
	response, err := conn.Do(ctx, request)
	if err != nil {
		return reply, fmt.Errorf("%s: %w", conn.Address, err)
	}
	return response.(R), nil
}

// sendAny makes one attempt at any broker. A silent one gets half the time, so
// that there is some left for another.
func sendAny[R kmsg.Response](ctx context.Context, c *Cluster, request kmsg.Request) (reply R, err error) {
	conn, err := c.anyConn(ctx)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout/2)
	defer cancel()
	asked := time.Now()
	if reply, err = send[R](ctx, conn, request); errors.Is(err, wire.ErrNoAnswer) {
		c.passOver(conn)
	}
	c.silences.note(conn.Address, asked, err)
	return reply, err
}

// sendTo makes one attempt at a given broker.
func sendTo[R kmsg.Response](ctx context.Context, c *Cluster, broker assign.BrokerID, request kmsg.Request) (reply R, err error) {
	address, live := c.address(broker)
	if !live {
		if err := c.refreshBrokers(ctx); err != nil {
			return reply, err
		}
		if address, live = c.address(broker); !live {
			return reply, fmt.Errorf("broker %d is %w", broker, ErrBrokerDown)
		}
	}
	asked := time.Now()
	waiting, cancel := context.WithTimeout(ctx, c.silences.patience(address, kmsg.Key(request.Key()), asked))
	defer cancel()
	conn, err := c.conn(waiting, address)
	if err != nil {
		err = fmt.Errorf("cannot connect to broker %d at %s: %w", broker, address, err)
	} else {
		reply, err = send[R](waiting, conn, request)
	}
	if c.silences.note(address, asked, err); errors.Is(err, wire.ErrNoAnswer) && waiting.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("broker %d at %s: %w", broker, address, errStillSilent)
	}
	return reply, err
}

// askAny sends a request to whichever broker answers. A transient error from
// check, which may be nil, has it sent again.
func askAny[R kmsg.Response](ctx context.Context, c *Cluster, request kmsg.Request, check func(R) error) (reply R, err error) {
	err = c.retry(ctx, func(ctx context.Context) (err error) {
		if reply, err = sendAny[R](ctx, c, request); err != nil || check == nil {
			return err
		}
		return check(reply)
	})
	return reply, err
}

// askBroker sends a request that only one broker can answer. It tries again
// after a lost connection, but only briefly: callers go on without a dead broker.
func askBroker[R kmsg.Response](ctx context.Context, c *Cluster, broker assign.BrokerID, request kmsg.Request) (reply R, err error) {
	attempts := 0
	err = c.retry(ctx, func(ctx context.Context) (err error) {
		if attempts++; attempts == 3 {
			_ = c.refreshBrokers(ctx) // it may have moved or left; if this fails, so will the attempt
		}
		if reply, err = sendTo[R](ctx, c, broker, request); err != nil && attempts == 3 {
			return giveUp{err}
		}
		return err
	})
	if final, ok := errors.AsType[giveUp](err); ok {
		err = final.error
	}
	return reply, err
}

// giveUp ends the retries of an error that would otherwise count as transient.
type giveUp struct{ error }

// askController sends a request to the controller, following it if it moves.
// check returns the reply's top-level error.
func askController[R kmsg.Response](ctx context.Context, c *Cluster, request kmsg.Request, check func(R) error) (reply R, err error) {
	if !c.RunsOnZooKeeper() { // on KRaft every broker forwards
		return askAny(ctx, c, request, check)
	}
	stale := false
	err = c.retry(ctx, func(ctx context.Context) (err error) {
		if stale {
			if err := c.refreshBrokers(ctx); err != nil {
				return err
			}
		}
		stale = true
		c.mutex.Lock()
		controller := c.controller
		c.mutex.Unlock()
		if _, live := c.address(controller); !live {
			return refusal(request, kerr.NotController.Code, new("the cluster has no controller"))
		}
		if reply, err = sendTo[R](ctx, c, controller, request); err != nil {
			return err
		}
		return check(reply)
	})
	return reply, err
}

// timeoutMillis is the time that a broker is given to carry out a request:
// less than our own patience, so that its answer arrives.
func (c *Cluster) timeoutMillis() int32 {
	return int32(min(c.config.Timeout*2/5, time.Hour).Milliseconds())
}

// eachBroker runs do for every broker's share of some work at once. do asks
// the broker and returns what to do with the answer; those run one at a time.
func eachBroker[T any](shares map[assign.BrokerID]T, do func(assign.BrokerID, T) (collect func())) {
	var group sync.WaitGroup
	var mutex sync.Mutex
	for broker, share := range shares {
		group.Go(func() {
			collect := do(broker, share)
			mutex.Lock()
			defer mutex.Unlock()
			collect()
		})
	}
	group.Wait()
}

// topicGroup is the items of one topic, as requests nest them.
type topicGroup[T any] struct {
	topic string
	items []T
}

// byTopic groups items by topic, in order of first appearance. The groups may share memory with items.
func byTopic[T any](items []T, topicOf func(T) string) []topicGroup[T] {
	var groups []topicGroup[T]
	index := map[string]int{}
	for len(items) > 0 {
		topic, run := topicOf(items[0]), 1
		for run < len(items) && topicOf(items[run]) == topic {
			run++
		}
		if i, seen := index[topic]; seen {
			groups[i].items = append(groups[i].items, items[:run]...)
		} else {
			index[topic], groups = len(groups), append(groups, topicGroup[T]{topic, items[:run:run]})
		}
		items = items[run:]
	}
	return groups
}

// numbersByTopic is byTopic for the requests that only list partition numbers.
func numbersByTopic(partitions []assign.TopicPartition) []topicGroup[int32] {
	var groups []topicGroup[int32]
	for _, group := range byTopic(partitions, func(tp assign.TopicPartition) string { return tp.Topic }) {
		numbers := make([]int32, len(group.items))
		for i, tp := range group.items {
			numbers[i] = tp.Partition
		}
		groups = append(groups, topicGroup[int32]{group.topic, numbers})
	}
	return groups
}
