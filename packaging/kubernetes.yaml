# One hub on one volume. It meets the "restricted" Pod Security Standard.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: consign
spec:
  # A data directory belongs to one hub.
  replicas: 1
  serviceName: consign-console
  selector:
    matchLabels: { app: consign }
  template:
    metadata:
      labels: { app: consign }
    spec:
      automountServiceAccountToken: false
      # Otherwise each service adds variables that start with CONSIGN_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would make the private keys readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: consign
          # Put in the name under which you have pushed packaging/Dockerfile's image.
          image: consign:0.1.0
          # The first run fixes the number. Without it, a pod gets a shard for each core of its node.
          args: [serve, --shards, "2"]
          ports:
            - { name: as2, containerPort: 4080 }
            - { name: console, containerPort: 4081 }
          resources:
            requests: { cpu: "1", memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          startupProbe:
            httpGet: { path: /healthz, port: console }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /readyz, port: console }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
# For partners. Put your ingress or load balancer in front of this one.
apiVersion: v1
kind: Service
metadata:
  name: consign-as2
spec:
  selector: { app: consign }
  ports:
    - { name: as2, port: 4080, targetPort: as2 }
---
apiVersion: v1
kind: Service
metadata:
  name: consign-console
spec:
  selector: { app: consign }
  # The console is most needed when the hub is not ready.
  publishNotReadyAddresses: true
  ports:
    - { name: console, port: 4081, targetPort: console }
