module example.com/kafka-pipekit/kafka-swap-plan

go 1.26.0

require example.com/kafka-pipekit/pkg v0.0.0

replace example.com/kafka-pipekit/pkg => ../pkg
