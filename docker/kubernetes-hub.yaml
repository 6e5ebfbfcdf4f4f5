# Makes each node's daemon a mirror of the Hugging Face Hub, and runs a pod that uses it; see docs/hub.md.

apiVersion: v1
kind: ConfigMap
metadata:
  name: freshet
data:
  FRESHET_HUB_MIRROR: "[::]:7443"
  FRESHET_HTTP_HOSTS: freshet-hub
  FRESHET_FLEET_KEY: /etc/freshet/fleet/key
---
apiVersion: v1
kind: Service
metadata:
  name: freshet-hub
spec:
  # A pod reaches only the daemon of its own node, so its token never crosses the network unencrypted.
  internalTrafficPolicy: Local
  selector:
    app.kubernetes.io/name: freshet
  ports:
    - {name: hub, port: 7443, targetPort: 7443}
---
apiVersion: v1
kind: Pod
metadata:
  name: freshet-hub-example
spec:
  restartPolicy: Never
  containers:
    - name: model
      image: my-inference-server  # Any image that has huggingface_hub.
      command: [hf, download, sentence-transformers/all-MiniLM-L6-v2]
      env:
        - {name: HF_ENDPOINT, value: "http://freshet-hub:7443"}
        - {name: HF_HUB_DISABLE_XET, value: "1"}
