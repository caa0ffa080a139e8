# Three servers that share the cameras of one configuration. Needs Kubernetes 1.28, and an image
# that adds the models to the Containerfile's, unless you mount a volume with them at /models:
#
#   FROM onnxinfer-server
#   COPY models /models
#
# The configuration is a Secret, for its passwords:
#
#   kubectl create secret generic onnxinfer-server --from-file=server.conf
#
# Probes and viewers come from outside the pod, so server.conf needs:
#
#   [server]
#   http-address=0.0.0.0
#   http-password=...
#   rtsp-address=0.0.0.0
#   rtsp-password=...
#   recordings=/var/lib/onnxinfer/recordings
#
# Each pod stores the events and clips of its own cameras, on a volume of its own, and its page
# shows only those. All meet at the MQTT broker.
#
# A changed Secret reaches the pods within a minute or two. Then have each read it again:
#
#   kubectl exec onnxinfer-server-0 -- sh -c 'kill -HUP 1'
apiVersion: v1
kind: Service
metadata:
  name: onnxinfer-server
spec:
  # Each pod has other cameras, so each has a name: onnxinfer-server-0.onnxinfer-server.
  clusterIP: None
  selector:
    app: onnxinfer-server
  ports:
    - {name: http, port: 9464}
    - {name: rtsp, port: 8554}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: onnxinfer-server
spec:
  serviceName: onnxinfer-server
  # Change it together with the number in --shard.
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: onnxinfer-server
  template:
    metadata:
      labels:
        app: onnxinfer-server
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10000
        runAsGroup: 10000
        # For a GPU, a decoder or an NPU: the numbers of the nodes' groups video and render.
        # supplementalGroups: [44, 109]
        fsGroup: 10000
        # Or else each start would open every recording to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: registry.example.com/onnxinfer-server:0.1.0
          command: [onnxinfer-server, --shard, $(POD_INDEX)/3, /etc/onnxinfer/server.conf]
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            # On the pod's own volume, so that a new pod need not compile its models again.
            - {name: XDG_CACHE_HOME, value: /var/lib/onnxinfer/cache}
            # Vendors' drivers may write to the home folder, the current one and /tmp.
            - {name: HOME, value: /var/lib/onnxinfer}
          workingDir: /tmp
          ports:
            - {name: http, containerPort: 9464}
            - {name: rtsp, containerPort: 8554}
          # It listens only once it has tried its models. An NPU may compile each for ten minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 2, memory: 1Gi}
            # The thread pool takes its size from this quota. A device is one more entry here, under
            # the name that its plugin gives it, such as nvidia.com/gpu: 1.
            limits: {cpu: 2, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/onnxinfer, readOnly: true}
            - {name: temporary, mountPath: /tmp}
            - {name: recordings, mountPath: /var/lib/onnxinfer}
      volumes:
        - name: config
          secret: {secretName: onnxinfer-server, defaultMode: 0440}
        - name: temporary
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: recordings
      spec:
        accessModes: [ReadWriteOnce]
        # retain-mb, and 3 GiB for the cache.
        resources:
          requests: {storage: 14Gi}
