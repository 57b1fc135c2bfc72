apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  clusterIP: None  # a StatefulSet needs one; workers listen on nothing
  selector: {app: edge}
---
# Pod edge-N runs the cameras in edge-N.toml, with the key edge-N.key and a spool of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: edge
spec:
  serviceName: edge
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: edge}
  template:
    metadata:
      labels: {app: edge}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every start would open the data, and the keys in it, to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: edge
          image: passerby
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [edge, /etc/passerby/$(POD).toml]
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          envFrom:
            - secretRef: {name: camera-passwords}
          resources:  # `passerby doctor` measures what a pod's cameras need
            requests: {cpu: 250m, memory: 640Mi}
            limits: {memory: 1536Mi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/passerby, readOnly: true}
            - name: keys
              mountPath: /run/secrets/worker.key
              subPathExpr: $(POD).key
              readOnly: true
      volumes:
        - name: scratch
          emptyDir: {medium: Memory}
        - name: settings
          configMap: {name: edge-settings}
        - name: keys
          secret: {secretName: worker-keys, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 3Gi}
