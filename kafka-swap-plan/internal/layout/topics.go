package layout

import "math"

// topicSpread is how many more replicas of a topic one broker may have than
// another in its rack.
const topicSpread = 2

// extremes finds the brokers of a rack with the least and the most of a topic.
func (c *cluster) extremes(t, rack int) (least, most int) {
	counts := c.topics[t].counts
	least, most = c.racks[rack][0], c.racks[rack][0]
	for _, b := range c.racks[rack] {
		if counts[b] < counts[least] {
			least = b
		} else if counts[b] > counts[most] {
			most = b
		}
	}
	return least, most
}

// mayBeUneven rules out, cheaply, most of the topics of a large cluster.
func (t *topic) mayBeUneven() bool { return t.inScope && t.end-t.first > topicSpread }

// unevenness is by how much a topic's spreads exceed topicSpread, over all racks.
func (c *cluster) unevenness(t int) int {
	excess, counts := 0, c.topics[t].counts
	for rack, members := range c.racks {
		if len(members) > 0 && c.topics[t].mayBeUneven() {
			least, most := c.extremes(t, rack)
			excess += max(0, int(counts[most]-counts[least])-topicSpread)
		}
	}
	return excess
}

// topicWindows turns the limit on spread into one that a single broker can be
// held to: for each topic and rack, a window of counts around the mean.
type topicWindows struct {
	*cluster
	windows []window // by topic, then rack
	outside []bool   // by topic: some broker was outside its window when it was centred
}

type window struct {
	low   int32
	short bool // some broker was below it when it was centred
}

func newTopicWindows(c *cluster) *topicWindows {
	return &topicWindows{c, make([]window, len(c.topics)*len(c.racks)), make([]bool, len(c.topics))}
}

// centre moves the windows after the counts, which shift between racks. A
// window never leaves out a broker of a rack that is even enough.
func (w *topicWindows) centre() { w.centreNear(0) }

// centreNear adds an offset, of at most a half either way, to each mean. A mean
// between two counts has two windows, and a plan may need either.
func (w *topicWindows) centreNear(offset float64) {
	if w == nil {
		return
	}
	for t := range w.topics {
		counts := w.topics[t].counts
		w.outside[t] = false
		for rack, members := range w.racks {
			if len(members) == 0 || !w.topics[t].mayBeUneven() {
				continue
			}
			total, least, most := int32(0), int32(math.MaxInt32), int32(0)
			for _, b := range members {
				total, least, most = total+counts[b], min(least, counts[b]), max(most, counts[b])
			}
			low := max(0, int32(math.Round(float64(total)/float64(len(members))+offset))-topicSpread/2)
			if most-least <= topicSpread {
				low = min(max(low, most-topicSpread), least)
			} else if other := total/int32(len(members))*2 + 1 - topicSpread - low; other >= 0 && w.repairs(t, rack, other) < w.repairs(t, rack, low) {
				low = other // the window on the other side of the mean
			}
			w.windows[t*len(w.racks)+rack] = window{low, least < low}
			w.outside[t] = w.outside[t] || most-least > topicSpread
		}
	}
}

// repairs is how many moves bring a rack's brokers into the window that starts at low.
func (w *topicWindows) repairs(t, rack int, low int32) int32 {
	var under, over int32
	for _, b := range w.racks[rack] {
		count := w.topics[t].counts[b]
		under, over = under+max(0, low-count), over+max(0, count-low-topicSpread)
	}
	return max(under, over)
}

func (w *topicWindows) uneven(t int) bool { return w != nil && w.outside[t] }

func (w *topicWindows) short(t, rack int) bool { return w.windows[t*len(w.racks)+rack].short }

// growth is 1 if gaining (1) or losing (-1) a replica of a topic takes b
// further from its window, -1 if nearer, and else 0.
func (w *topicWindows) growth(t, b, sign int) int {
	low := w.windows[t*len(w.racks)+w.brokers[b].rack].low
	lesser := w.topics[t].counts[b] + int32(min(sign, 0))
	switch {
	case lesser < low:
		return -sign
	case lesser >= low+topicSpread:
		return sign
	}
	return 0
}

// topicGrowth is what a move adds to the two brokers' distance from their windows.
func (b *byteBalancer) topicGrowth(p *partition, from, to int) int {
	if b.windows == nil {
		return 0
	}
	return b.windows.growth(p.topic, from, -1) + b.windows.growth(p.topic, to, 1)
}
