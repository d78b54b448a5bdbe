package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file has a bucket for each table, and one for the format version. A record is a CRC-32 of the key and the
// rest, the expiry in Unix milliseconds, and the value's JSON.
var metaBucket, formatKey = []byte("signal-proxy"), []byte("format")

const (
	recordHeader = 12
	lockLimit    = 2 * time.Second
)

type record struct {
	key     string
	expires time.Time
	value   []byte // nil to delete it
}

func checksum(key, rest []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, rest)
}

func (r record) encode() []byte {
	rest := append(binary.BigEndian.AppendUint64(nil, uint64(r.expires.UnixMilli())), r.value...) //nolint:gosec // it is in the future
	return append(binary.BigEndian.AppendUint32(nil, checksum([]byte(r.key), rest)), rest...)
}

func expiryOf(encoded []byte) time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(encoded[4:]))) //nolint:gosec // it was written from one
}

func decodeRecord(key, encoded []byte) (record, error) {
	if len(encoded) < recordHeader || binary.BigEndian.Uint32(encoded) != checksum(key, encoded[4:]) {
		return record{}, errors.New("a record fails its checksum")
	}
	return record{string(key), expiryOf(encoded), bytes.Clone(encoded[recordHeader:])}, nil
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged, or not a store (%w); move it away to start afresh", cause)
}

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: lockLimit, FreelistType: bolt.FreelistMapType})
	if _, isSystems := errors.AsType[*fs.PathError](err); err == nil || isSystems {
		return db, err
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("another process has it in use; replicas need a file each, or Valkey")
	}
	return nil, damaged(err)
}

// readFile returns every record by table, and checks the whole file without writing to it.
func readFile(path string) (tables map[string][]record, err error) {
	tables = map[string][]record{}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return tables, nil
	} else if err != nil {
		return nil, err
	}
	// bbolt follows the offsets in a damaged file wherever they lead.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	db, err := openBolt(path, true)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return tables, db.View(func(tx *bolt.Tx) error {
		if tx.Size() > info.Size() {
			return damaged(errors.New("it has been cut short"))
		}
		if first, _ := tx.Cursor().First(); first == nil {
			return nil // it was made, and the process died before its first write
		}
		version := ""
		if meta := tx.Bucket(metaBucket); meta != nil {
			version = string(meta.Get(formatKey))
		}
		if err := checkFormat(version); err != nil {
			return err
		}
		if err := readTables(tx, tables); err != nil {
			return damaged(err)
		}
		return nil
	})
}

func readTables(tx *bolt.Tx, tables map[string][]record) error {
	err := tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		if bytes.Equal(name, metaBucket) {
			return nil
		}
		return bucket.ForEach(func(key, encoded []byte) error {
			found, err := decodeRecord(key, encoded)
			tables[string(name)] = append(tables[string(name)], found)
			return err
		})
	})
	if err != nil {
		return err
	}
	for fault := range tx.Check() {
		err = cmp.Or(err, fault)
	}
	return err
}
