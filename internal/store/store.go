// Package store holds the proxy's state in tables of plain values.
package store

import "signalproxy/tracker"

// A Table is a [tracker.Store] that can say how far its values are to be relied on.
type Table[T any] interface {
	tracker.Store[T]
	// Sync returns once the last update of key would outlast a crash.
	Sync(key string) error
	// Healthy reports false while the table has only what this process knows.
	Healthy() bool
}

// A Backend is where tables are kept. The zero value keeps them in memory.
type Backend struct{}

// A Spec describes a table. Its values are stored as JSON.
type Spec[T any] struct {
	Name string // part of the stored format
	Size int    // the most values that this process holds
	// Merge, if set, folds a value that changed here during an outage into the one stored meanwhile.
	// Otherwise the stored one wins.
	Merge func(stored, local *T)
}

// NewTable returns a table in the backend.
func NewTable[T any](_ *Backend, spec Spec[T]) Table[T] {
	return memory[T]{tracker.NewMemory[T](spec.Size, nil)}
}

type memory[T any] struct{ *tracker.Memory[T] }

func (memory[T]) Sync(string) error { return nil }
func (memory[T]) Healthy() bool     { return true }
