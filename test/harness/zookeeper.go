package harness

import (
	"errors"
	"path"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper returns a session that is closed when the test ends. Its paths
// need Sandbox.Chroot in front, where there is one.
func (k *Kafka) ZooKeeper() *zk.Conn {
	k.t.Helper()
	conn, err := k.Sandbox.DialZooKeeper()
	must(k.t, err)
	k.t.Cleanup(conn.Close)
	return conn
}

// SetZNode writes a node below the chroot, creating it and its parents if need be.
func (k *Kafka) SetZNode(name, data string) {
	k.t.Helper()
	must(k.t, k.onZooKeeper(func(conn *zk.Conn, root string) error { return putZNode(conn, root+name, []byte(data)) }))
}

func (k *Kafka) onZooKeeper(act func(conn *zk.Conn, root string) error) error {
	conn, err := k.Sandbox.DialZooKeeper()
	if err != nil {
		return err
	}
	defer conn.Close()
	return act(conn, k.Sandbox.Chroot)
}

func (k *Kafka) children(name string) (names []string, err error) {
	err = k.onZooKeeper(func(conn *zk.Conn, root string) error {
		names, _, err = conn.Children(root + name)
		return err
	})
	return names, err
}

func putZNode(conn *zk.Conn, name string, data []byte) error {
	_, err := conn.Create(name, data, 0, zk.WorldACL(zk.PermAll))
	switch {
	case errors.Is(err, zk.ErrNodeExists):
		_, err = conn.Set(name, data, -1)
	case errors.Is(err, zk.ErrNoNode):
		if err = putZNode(conn, path.Dir(name), nil); err == nil {
			err = putZNode(conn, name, data)
		}
	}
	return err
}

func deleteChildren(conn *zk.Conn, name string) error {
	children, _, err := conn.Children(name)
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	for _, child := range children {
		err = errors.Join(err, deleteChildren(conn, name+"/"+child), conn.Delete(name+"/"+child, -1))
	}
	return err
}
