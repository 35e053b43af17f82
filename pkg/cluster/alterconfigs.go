package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
)

// ConfigChange sets one override or, with an unknown Value, removes it.
type ConfigChange struct {
	Resource Resource
	Key      string
	Value    assign.Optional[string]
}

// ChangeConfigs touches only the keys named. It never uses the older
// AlterConfigs request, which erases a resource's other overrides.
func (c *Cluster) ChangeConfigs(ctx context.Context, changes []ConfigChange) Failures[Resource] {
	var resources []Resource
	byResource := map[Resource][]ConfigChange{}
	for _, change := range changes {
		resources = append(resources, change.Resource)
		byResource[change.Resource] = append(byResource[change.Resource], change)
	}
	if !c.supports(kmsg.IncrementalAlterConfigs) {
		return c.changeThroughZooKeeper(ctx, byResource)
	}
	failures := Failures[Resource]{}
	eachBroker(byOwner(resources), func(owner assign.BrokerID, share []Resource) func() {
		failed := Failures[Resource]{}
		for batch := range slices.Chunk(share, MaxBatch/2) { // callers change two keys of a resource at most
			c.alterConfigs(ctx, owner, batch, byResource, failed)
		}
		return func() { maps.Copy(failures, failed) }
	})
	return failures
}

func (c *Cluster) alterConfigs(ctx context.Context, owner assign.BrokerID, batch []Resource, changes map[Resource][]ConfigChange, failures Failures[Resource]) {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	for _, resource := range batch {
		altered := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: resource.wireType(), ResourceName: resource.Name}
		for _, change := range changes[resource] {
			// Early brokers trip over a null value even where they ignore it.
			config := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: change.Key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &change.Value.Value}
			if !change.Value.Known {
				config.Op = kmsg.IncrementalAlterConfigOpDelete
			}
			altered.Configs = append(altered.Configs, config)
		}
		request.Resources = append(request.Resources, altered)
	}
	reply, err := askOwner[*kmsg.IncrementalAlterConfigsResponse](ctx, c, owner, request)
	if err != nil {
		failures.AddAll(batch, err)
		return
	}
	for _, result := range reply.Resources {
		failures.Add(Resource{batch[0].Kind, result.ResourceName}, refusal(request, result.ErrorCode, result.ErrorMessage))
	}
}

// CanChangeConfigs is an error on a cluster that has no safe way to do so.
func (c *Cluster) CanChangeConfigs() error {
	if c.noBrokers != nil {
		return c.noBrokers
	}
	if !c.supports(kmsg.IncrementalAlterConfigs) && !c.HasZooKeeper() {
		return fmt.Errorf("cannot change one config without erasing the others: %w", ErrNeedsZooKeeper)
	}
	return nil
}

// CanThrottle is an error where a rate, once set, could not be read back and undone.
func (c *Cluster) CanThrottle() error {
	const since25 = 7 // the JoinGroup of the release that stopped masking rates
	if err := c.CanChangeConfigs(); err != nil || c.HasZooKeeper() || c.version(kmsg.JoinGroup) >= since25 {
		return err
	}
	return fmt.Errorf("cannot read throttle rates: %w", ErrNeedsZooKeeper)
}

func (c *Cluster) changeThroughZooKeeper(ctx context.Context, changes map[Resource][]ConfigChange) Failures[Resource] {
	failures, resources := Failures[Resource]{}, slices.Collect(maps.Keys(changes))
	session, err := c.zooKeeper(ctx)
	if err = cmp.Or(c.CanChangeConfigs(), err); err != nil {
		failures.AddAll(resources, err)
		return failures
	}
	var mutex sync.Mutex
	_ = keeper.Each(len(resources), func(i int) error { // each failure is kept apart instead
		err := editStoredConfig(ctx, session, resources[i], changes[resources[i]])
		mutex.Lock()
		defer mutex.Unlock()
		failures.Add(resources[i], err)
		return nil
	})
	return failures
}

func editStoredConfig(ctx context.Context, session *keeper.Session, resource Resource, changes []ConfigChange) error {
	if resource.Kind == KindTopic { // a stray node would configure the next topic of that name
		if topic, err := session.Topic(ctx, resource.Name); topic == nil {
			return cmp.Or(err, errNoSuchTopic)
		}
	}
	return session.EditOverrides(ctx, resource.entityPath(), func(overrides map[string]string) {
		for _, change := range changes {
			if change.Value.Known {
				overrides[change.Key] = change.Value.Value
			} else {
				delete(overrides, change.Key)
			}
		}
	})
}
