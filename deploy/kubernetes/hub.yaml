apiVersion: v1
kind: Service
metadata:
  name: hub
spec:
  selector: {app: hub}
  ports:
    - {name: requests, port: 8751}
    - {name: events, port: 8752}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hub
spec:
  serviceName: hub
  replicas: 1  # a site has one hub; workers spool while it restarts
  selector:
    matchLabels: {app: hub}
  template:
    metadata:
      labels: {app: hub}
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
        - name: hub
          image: passerby
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [hub, /etc/passerby/hub.toml]
          ports:
            - {name: requests, containerPort: 8751}
            - {name: events, containerPort: 8752}
          readinessProbe:
            tcpSocket: {port: requests}
            periodSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/passerby, readOnly: true}
      volumes:
        - name: scratch
          emptyDir: {medium: Memory}
        - name: settings
          configMap: {name: hub-settings}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 12Gi}
