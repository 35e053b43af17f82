package main

const description = `Lowering retention.ms before a move leaves less to copy. This tool records each topic's earlier state in the cluster first, refuses to delete what a consumer group has yet to read, and restores when the move is done, time is up or it is interrupted. After a crash, restore --expired does so from any host.`

const examples = `kafka-retention-toggle lower --to 30m < assign.json
kafka-retention-toggle lower --to 30m --execute < assign.json |
  kafka-assign-apply --throttle 50MB --execute | kafka-elect
kafka-retention-toggle restore --expired`

const lowerDescription = `Without --execute, shows for each topic what would be deleted, the slowest group and the smallest safe value. A topic is left alone (exit 3) if a group has yet to read what would be deleted, if a partition would lose records and has no visible commit, or if that cannot be checked. Readers that keep their offsets elsewhere, such as Spark and Flink, cannot be seen. Internal, compacted and tiered topics are never lowered.

With --execute it holds: it waits for the brokers to delete, passes the plan on, raises retention before a reader is overtaken, and restores each topic once its new replicas are in sync. Deleted records do not come back.`

const lowerExamples = `kafka-retention-toggle lower --to auto < assign.json
kafka-retention-toggle lower --to 30m --execute < assign.json |
  kafka-assign-apply --throttle 50MB --execute | kafka-elect
kafka-retention-toggle lower --to 1h --topic orders --for 4h \
  --detach --execute`

const restoreDescription = `Puts back each topic's earlier override, or removes the override if it had none. A value that someone else has changed, or a topic that was deleted and recreated, is reported and left alone (exit 3). --all and --expired also clear the throttles of moves that have ended. With nothing to restore it prints nothing.`

const restoreExamples = `kafka-retention-toggle restore --topic orders
kafka-retention-toggle restore --expired`

const setDescription = `Sets retention.ms with no way back, and ends any temporary value on those topics. A value that lowers retention goes through the same guard as lower. With --execute and nothing to change it prints nothing.`

const setExamples = `kafka-retention-toggle set --to 24h --topic-regex 'orders.*' --execute
kafka-retention-toggle set --to default --topic orders --execute`

const statusDescription = `Lists every temporary value on record, throttles included. Exits 3 if any is overdue.`
