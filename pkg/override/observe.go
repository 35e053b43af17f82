package override

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/wait"
)

// value is a resource's own override of a key; it is unknown where the key is inherited.
type value = assign.Optional[string]

// cacheLag is how long a broker is given to show a change in its cache of configs.
const cacheLag = 2 * time.Second

var errDisputed = errors.New("the brokers disagree about its value, so some have yet to hear of a change; try again")

// readValues reads what the brokers show. It leaves out the targets that it adds to failures.
func (j *Journal) readValues(ctx context.Context, targets []Target, failures cluster.Failures[Target]) map[Target]value {
	resources, keys := resourcesOf(targets)
	configs, failed := j.cluster.Configs(ctx, resources, keys...)
	return valuesOf(targets, configs, failed, failures)
}

// readOriginals is readValues for values that will be recorded, and must not be stale.
func (j *Journal) readOriginals(ctx context.Context, targets []Target, failures cluster.Failures[Target]) map[Target]value {
	resources, keys := resourcesOf(targets)
	configs, failed, disputed := j.cluster.LatestConfigs(ctx, j.cluster.Timeout()/3, resources, keys...)
	failed.AddAll(disputed, errDisputed)
	return valuesOf(targets, configs, failed, failures)
}

// readBeforeUndo gives a dispute only a moment, since a retention that stays low deletes data.
func (j *Journal) readBeforeUndo(ctx context.Context, targets []Target, failures cluster.Failures[Target]) map[Target]value {
	resources, keys := resourcesOf(targets)
	configs, failed, _ := j.cluster.LatestConfigs(ctx, cacheLag, resources, keys...)
	return valuesOf(targets, configs, failed, failures)
}

func resourcesOf(targets []Target) (resources []cluster.Resource, keys []string) {
	for _, target := range targets {
		if resources = append(resources, target.Resource); !slices.Contains(keys, target.Key) {
			keys = append(keys, target.Key)
		}
	}
	return resources, keys
}

func valuesOf(targets []Target, configs map[cluster.Resource]cluster.Settings, failed cluster.Failures[cluster.Resource], failures cluster.Failures[Target]) map[Target]value {
	values := make(map[Target]value, len(targets))
	for _, target := range targets {
		if failures.Add(target, failed[target.Resource]); failed[target.Resource] == nil {
			values[target] = configs[target.Resource].Override(target.Key)
		}
	}
	return values
}

// await reads the targets until each is settled or the patience is spent, and
// returns those that are not.
func (j *Journal) await(ctx context.Context, targets []Target, patience time.Duration, settled func(Target, value) bool) []Target {
	giveUp := time.Now().Add(patience)
	for pause := wait.Polling(); len(targets) > 0; {
		values := j.readValues(ctx, targets, cluster.Failures[Target]{})
		targets = slices.DeleteFunc(slices.Clone(targets), func(target Target) bool {
			current, read := values[target]
			return read && settled(target, current)
		})
		if len(targets) == 0 || time.Now().After(giveUp) || pause.Sleep(ctx) != nil {
			break
		}
	}
	return targets
}

// writeValues returns the targets that were written, and adds the others to failures.
func (j *Journal) writeValues(ctx context.Context, values map[Target]value, failures cluster.Failures[Target]) (written []Target) {
	if len(values) == 0 {
		return nil
	}
	var changes []cluster.ConfigChange
	for target, wanted := range values {
		changes = append(changes, cluster.ConfigChange{Resource: target.Resource, Key: target.Key, Value: wanted})
	}
	failed := j.cluster.ChangeConfigs(ctx, changes)
	for target := range values {
		if failures.Add(target, failed[target.Resource]); failed[target.Resource] == nil {
			written = append(written, target)
		}
	}
	return written
}

// topicIDs gives the present incarnation of each topic among the targets.
func (j *Journal) topicIDs(ctx context.Context, targets []Target) (map[cluster.Resource]string, error) {
	names := map[string]bool{}
	for _, target := range targets {
		if target.Resource.Kind == cluster.KindTopic {
			names[target.Resource.Name] = true
		}
	}
	if len(names) == 0 {
		return map[cluster.Resource]string{}, nil
	}
	topics := slices.Collect(maps.Keys(names))
	state, err := j.cluster.Metadata(ctx, cluster.Named(topics...))
	if err != nil {
		return nil, err
	}
	incarnations, err := j.cluster.Incarnations(ctx, state, topics)
	ids := map[cluster.Resource]string{}
	for topic, id := range incarnations {
		ids[cluster.TopicResource(topic)] = id
	}
	return ids, err
}
