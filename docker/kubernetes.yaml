# A daemon on every node. Each node needs the two folders below, owned by user 7441; see docs/install.md.

# A pod network carries no multicast. This name resolves to every pod, and the daemons keep looking it up.
apiVersion: v1
kind: Service
metadata:
  name: freshet-peers
  labels:
    app.kubernetes.io/name: freshet
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: freshet
  ports:
    - {name: peers, port: 7441, targetPort: peers}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: freshet
  labels:
    app.kubernetes.io/name: freshet
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: freshet
  template:
    metadata:
      labels:
        app.kubernetes.io/name: freshet
    spec:
      automountServiceAccountToken: false
      # A Service named freshet would otherwise set FRESHET_* variables.
      enableServiceLinks: false
      # GPU nodes are often tainted to keep other pods off. Add any taint of your own.
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
        - {key: amd.com/gpu, operator: Exists}
        - {key: sku, operator: Equal, value: gpu}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7441
        runAsGroup: 7441
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: freshet
          image: freshet:0.1.0
          # [::] is every address, IPv4 too, and works on a node without IPv6.
          args: [daemon, --no-discovery, --peer, "freshet-peers:7441", --http, "[::]:7442", --memory, 512MiB]
          # More settings, such as those of kubernetes-hub.yaml.
          envFrom:
            - configMapRef: {name: freshet, optional: true}
          env:
            # Kubernetes 1.35 and later copy this label from the node. Without it, the zone is the pod's subnet.
            - name: FRESHET_ZONE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}
          ports:
            - {name: peers, containerPort: 7441}
            - {name: http, containerPort: 7442}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/freshet}
            - {name: content, mountPath: /srv/freshet}
            - {name: tmp, mountPath: /tmp}
            - {name: fleet, mountPath: /etc/freshet/fleet, readOnly: true}
      volumes:
        - name: state
          hostPath: {path: /var/lib/freshet, type: Directory}
        - name: content
          hostPath: {path: /srv/freshet, type: Directory}
        - name: tmp
          emptyDir: {}
        - name: fleet
          secret: {secretName: freshet-fleet, optional: true}
