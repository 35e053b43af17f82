//go:build !linux

package nextstage

func lastingPath() string { return "" }
