apiVersion: v1
kind: ConfigMap
metadata:
  name: signal-proxy
data:
  policies.toml: |
    [upstream]
    url = "http://127.0.0.1:3000/mcp"

    [store]
    url = "file:/var/lib/signal-proxy/state.db"

    [stop]
    enabled = true
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wiki
spec:
  template:
    spec:
      initContainers:
        - name: signal-proxy
          env:
            - name: SIGNAL_PROXY_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: signal-proxy, key: SIGNAL_PROXY_ADMIN_TOKEN}
          volumeMounts:
            - {name: state, mountPath: /var/lib/signal-proxy}
