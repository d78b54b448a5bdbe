apiVersion: apps/v1
kind: StatefulSet # the old pod lets go of the store's file before the new one starts
metadata:
  name: wiki
spec:
  serviceName: wiki
  selector:
    matchLabels: {app: wiki}
  template:
    metadata:
      labels: {app: wiki}
    spec:
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532 # lets the proxy write to the volume
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wiki
          image: example/wiki-mcp:1.0 # yours; have it listen on 127.0.0.1:3000, so that nothing goes round the proxy
          readinessProbe: # the proxy is ready whatever its upstream does, so ask the server, through the proxy
            httpGet: {path: /health, port: 8080} # your server's own health path
          lifecycle:
            preStop:
              sleep: {seconds: 15} # it stops before the proxy does, so it must outlast the pod's traffic
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: wiki
spec:
  selector: {app: wiki}
  ports:
    - {name: mcp, port: 80, targetPort: 8080}
