apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: wiki}
  template:
    metadata:
      labels: {app: wiki}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wiki
          image: example/wiki-mcp:1.0 # yours, listening on 127.0.0.1:3000
          readinessProbe: # the proxy is ready whatever its upstream does, so ask the server, through the proxy
            httpGet: {path: /health, port: 8080} # your server's own health path
          lifecycle:
            preStop:
              sleep: {seconds: 15} # it stops before the proxy does, so it must outlast the pod's traffic
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: wiki
spec:
  selector: {app: wiki}
  sessionAffinity: ClientIP # docs/operations.md lists what needs it
  ports:
    - {name: mcp, port: 80, targetPort: 8080}
