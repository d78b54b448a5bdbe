package tomlbind

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

func fieldsOf(kind reflect.Type) (fields []reflect.StructField) {
	if kind.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(kind) {
		if field.Tag.Get("toml") != "" {
			fields = append(fields, field)
		}
	}
	return fields
}

func fieldNamed(kind reflect.Type, name string) (reflect.StructField, bool) {
	for _, field := range fieldsOf(kind) {
		if field.Tag.Get("toml") == name {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// keysOf returns the dotted keys of all the values in a struct.
func keysOf(kind reflect.Type, prefix string) (keys []string) {
	for _, field := range fieldsOf(kind) {
		if key := join(prefix, field.Tag.Get("toml")); field.Type.Kind() == reflect.Struct {
			keys = append(keys, keysOf(field.Type, key)...)
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}

// Nearest returns the candidate that word is most likely a slip for, and whether it is close.
func Nearest(word string, candidates []string) (nearest string, isClose bool) {
	word = strings.ToLower(word[:min(len(word), 100)])
	best := -1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); best < 0 || distance < best {
			nearest, best = candidate, distance
		}
	}
	return nearest, best >= 0 && best <= max(2, len(word)/3)
}

// suggest looks for a slip in the name, and then for the right name under the wrong table.
func suggest(root, kind reflect.Type, prefix, name string) string {
	var siblings []string
	for _, field := range fieldsOf(kind) {
		siblings = append(siblings, field.Tag.Get("toml"))
	}
	nearest, isClose := Nearest(name, siblings)
	elsewhere := slices.DeleteFunc(keysOf(root, ""), func(key string) bool { return key != name && !strings.HasSuffix(key, "."+name) })
	switch {
	case slices.Contains(elsewhere, name):
		return fmt.Sprintf("; %s belongs at the top of the file, above the first [table]", name)
	case isClose:
		return fmt.Sprintf("; did you mean %s?", join(prefix, nearest))
	case len(elsewhere) > 0:
		return fmt.Sprintf("; did you mean %s?", strings.Join(elsewhere, " or "))
	}
	return "; the keys here are " + strings.Join(siblings, ", ")
}

// Variable returns the environment variable for a dotted key.
func Variable(prefix, key string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// Keys returns the dotted keys of T's values.
func Keys[T any]() []string { return keysOf(reflect.TypeFor[T](), "") }

func valueAt[T any](target *T, key string) reflect.Value {
	value := reflect.ValueOf(target).Elem()
	for name := range strings.SplitSeq(key, ".") {
		field, _ := fieldNamed(value.Type(), name)
		value = value.FieldByIndex(field.Index)
	}
	return value
}

// Set gives one of [Keys] a value from text. A list's items are parted by commas.
func Set[T any](target *T, key, text string) error {
	switch value := valueAt(target, key); value.Kind() {
	case reflect.Map:
		return errors.New("this table can only be set in the file")
	case reflect.Slice:
		value.Set(reflect.ValueOf(strings.FieldsFunc(text, func(r rune) bool { return r == ',' })))
		for i := range value.Len() {
			value.Index(i).SetString(strings.TrimSpace(value.Index(i).String()))
		}
		return nil
	default:
		return setText(text, value)
	}
}

// Restore gives one of [Keys] the value that it has in source, and reports whether that changed it.
func Restore[T any](target, source *T, key string) bool {
	to, from := valueAt(target, key), valueAt(source, key)
	differs := !reflect.DeepEqual(to.Interface(), from.Interface())
	to.Set(from)
	return differs
}
