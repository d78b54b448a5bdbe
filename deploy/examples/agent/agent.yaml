apiVersion: batch/v1
kind: Job # it ends when the agent does: a native sidecar doesn't keep it running
metadata:
  name: writer
spec:
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: example/agent:1.0 # yours
          env:
            - name: MCP_URL
              value: http://127.0.0.1:8080/mcp
            - name: MCP_TOKEN # the agent's own; the proxy needs none
              valueFrom:
                secretKeyRef: {name: writer, key: token}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
