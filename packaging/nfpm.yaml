name: kafka-pipekit
version: ${VERSION}
release: "1"
arch: ${ARCH}
platform: linux
section: admin
priority: optional
maintainer: kafka-pipekit maintainers
description: |
  Unix-style tools for Apache Kafka operators
  Replace brokers, rebalance, lower retention for a while, and revive
  leaderless partitions, on ZooKeeper-era clusters and on KRaft.
contents:
  # As a tree, nfpm keeps links as links and leaves the system's directories unowned.
  - src: usr
    dst: /usr
    type: tree
