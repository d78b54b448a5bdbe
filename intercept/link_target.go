package intercept

// Query returns the query of the agent's request, where some servers take a key. It is empty on the 2024-11-05
// transport, whose query names the session.
func (l *Link) Query() string {
	if wire, ok := l.upstream.(*httpWire); ok {
		return wire.url.RawQuery
	}
	return ""
}
