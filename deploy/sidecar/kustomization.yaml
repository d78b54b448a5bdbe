# Adds signal-proxy to each Deployment, StatefulSet and Job, except those labelled signal-proxy: skip.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - settings.yaml
patches:
  - path: container.yaml
    target:
      kind: Deployment|StatefulSet|Job
      labelSelector: signal-proxy!=skip
