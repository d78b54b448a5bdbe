apiVersion: v1
kind: ConfigMap
metadata:
  name: signal-proxy
data:
  policies.toml: |
    [upstream]
    url = "https://wiki.example.com/mcp"

    [store]
    url = "file:/var/lib/signal-proxy/state.db"

    [stop]
    enabled = true
---
apiVersion: batch/v1
kind: Job
metadata:
  name: writer
spec:
  template:
    spec:
      initContainers:
        - name: signal-proxy
          env:
            - name: SIGNAL_PROXY_LISTEN
              value: 127.0.0.1:8080 # only this pod's agent may call
          volumeMounts:
            - {name: state, mountPath: /var/lib/signal-proxy}
      volumes:
        - name: state
          emptyDir: {} # outlasts a crash of the proxy, and ends with the pod
