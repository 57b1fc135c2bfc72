apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: passerby
resources: [namespace.yaml, hub.yaml, edge.yaml]
images:
  - name: passerby
    newName: registry.example.org/passerby
    newTag: 0.2.0
configMapGenerator:
  - name: hub-settings
    files: [hub.toml]
  # One file for each worker pod. Keep the replicas in edge.yaml equal to their number.
  - name: edge-settings
    files: [edge-0.toml, edge-1.toml]
