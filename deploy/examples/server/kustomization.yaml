# One MCP server behind the proxy, whose state is on a volume that outlasts rollouts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - server.yaml
components: [../../sidecar]
patches:
  - path: proxy.yaml
images:
  - {name: signal-proxy, newName: example/signal-proxy, newTag: v1.0.0} # the image that you built and pushed
