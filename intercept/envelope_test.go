package intercept

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzEnvelope holds parse, and sniff on any prefix, to encoding/json.
func FuzzEnvelope(f *testing.F) {
	for _, seed := range []string{
		request(1), result(1, `a\"\u00e9`), resultIDLast(2, "b"), batch(request(1), progress, "3"), "[]", " {} ", "-0.1e+2", "01",
		`{"id":"1","error":{"code":1}}`, `{"error":null,"result":null,"id":1.0}`, `{"\u0069d":1,"method":"\ud83d\ude00"}`,
		`{"id":1,"id":2}`, `{"ID":1}`, `{"method":["a"]}`, `{"params":{"a":1,}}`, "{\"a\":\"1234567\x01\"}", "[[]]", `{"a":tru}`,
	} {
		f.Add([]byte(seed), uint8(20), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, cut uint8, fromAgent bool) {
		messages, isBatch, err := parse(data, fromAgent)
		start := sniff(data[:min(int(cut), len(data))])
		if !errors.Is(err, errTooDeep) {
			same(t, "valid", !errors.Is(err, errSyntax), json.Valid(data))
		}
		if err != nil || !utf8.Valid(data) {
			return
		}
		raws := []json.RawMessage{bytes.TrimSpace(data)}
		if isBatch {
			raws = nil
			same(t, "decoding the batch", json.Unmarshal(data, &raws), nil)
		}
		same(t, "messages", len(messages), len(raws))
		for i := range messages {
			same(t, "the message", string(messages[i].Raw), string(raws[i]))
			checkEnvelope(t, &messages[i])
		}
		if !isBatch && start.id != nil {
			same(t, "the sniffed id", string(start.id), string(messages[0].ID))
		}
		if !isBatch && start.method != "" {
			same(t, "the sniffed method", start.method, messages[0].Method)
		}
		if !isBatch && messages[0].IsResult() && start.kind != kindUnknown && start.kind != kindOther {
			same(t, "sniffed as a result", start.kind == kindReply && start.isResult, true)
		}
	})
}

func checkEnvelope(t *testing.T, message *Message) {
	t.Helper()
	var envelope struct {
		ID, Params, Result json.RawMessage
		Method             string
	}
	if json.Unmarshal(message.Raw, &envelope) != nil {
		same(t, "a non-object is a call", message.isRequest() || message.isReply(), false)
		return
	}
	same(t, "the id", string(message.ID), string(envelope.ID))
	if !strings.ContainsRune(envelope.Method, utf8.RuneError) { // a lone surrogate has no one right reading
		same(t, "the method", message.Method, envelope.Method)
	}
	same(t, "the body", string(message.Body()), string(envelope.Params)+string(envelope.Result))
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(message.Body(), &fields) // only an object has any
	for name, value := range fields {
		if !strings.ContainsRune(name, utf8.RuneError) {
			same(t, "the field "+name, string(message.Field(name)), string(value))
		}
	}
}

func TestARequestMustReadOneWayOnly(t *testing.T) {
	for text, want := range map[string]error{
		`{"id":1,"\u0069d":2}`:                         errAmbiguous,
		`{"Method":"a"}`:                               errAmbiguous,
		`{"params":{"Name":"a"}}`:                      errAmbiguous,
		`{"params":{"arguments":{"a":1,"A":2}}}`:       errAmbiguous,
		`[{"params":{"arguments":{"a":1,"A":2}}}]`:     errAmbiguous,
		`{"params":{"arguments":{"a":{"b":1,"b":2}}}}`: errAmbiguous,
		`{"params":{"arguments":{"a":{"b":1,"B":2}}}}`: nil,
		strings.Repeat("[", 1<<20):                     errTooDeep,
		"[" + strings.Repeat("{},", maxBatch) + "{}]":  errTooMany,
	} {
		_, _, err := parse([]byte(text), true)
		same(t, text[:min(len(text), 60)], err, want)
	}
}

func TestIDKeyKeepsTypeAndIgnoresSpelling(t *testing.T) {
	same(t, `1 and "1"`, sameID([]byte(`1`), []byte(`"1"`)), false)
	same(t, "1 and 1.0", sameID([]byte(`1`), []byte(`1.0`)), true)
	same(t, "an escape", sameID([]byte(`"a"`), []byte(`"\u0061"`)), true)
}
