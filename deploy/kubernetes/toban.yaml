# Workers for a Temporal cluster that asks for an API key or a client certificate.
# First: kubectl create secret generic toban --from-env-file=toban.env
# with the tokens, TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and the store's AWS_* keys.
# The pod has no /dev/net/tun, which commands with network need. Provide it with a device plugin,
# or put the dependencies in the image and set setup_network = false for each repository.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toban
data:
  toban.toml: |
    [worker]
    store = "s3://your-bucket/toban"

    [operations]
    listen = "127.0.0.1:8790"
    log_format = "json"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toban
spec:
  replicas: 2
  # An old worker cannot replay what a newer one has begun.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: toban }
  template:
    metadata:
      labels: { app.kubernetes.io/name: toban }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      # bubblewrap needs user namespaces and a /proc of its own, which takes the next three settings.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: Unconfined }
      containers:
        - name: worker
          image: toban:latest # Build deploy/docker/Dockerfile, push it, and name it here.
          imagePullPolicy: IfNotPresent
          envFrom:
            - secretRef: { name: toban }
          securityContext:
            procMount: Unmasked
            appArmorProfile: { type: Unconfined }
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: "1", memory: 1Gi }
          # The port is on loopback, where the kubelet's own HTTP probe cannot reach it.
          readinessProbe:
            exec:
              command:
                - python
                - -c
                - import urllib.request as u; u.urlopen('http://127.0.0.1:8790/healthz')
            periodSeconds: 30
            timeoutSeconds: 10
          volumeMounts:
            - { name: settings, mountPath: /etc/toban, readOnly: true }
            - { name: cache, mountPath: /var/lib/toban }
          env:
            - { name: TOBAN_HOME, value: /var/lib/toban/home }
      volumes:
        - name: settings
          configMap: { name: toban }
        # Clones and worktrees are a cache. Another pod rebuilds them from the store.
        - name: cache
          emptyDir: {}
