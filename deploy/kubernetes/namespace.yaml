apiVersion: v1
kind: Namespace
metadata:
  name: passerby
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Nothing may connect to any pod, except to the hub's two ports. Those check keys as well.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-the-hub-listens
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: requests
        - port: events
