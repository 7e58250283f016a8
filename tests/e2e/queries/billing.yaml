apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop, annotations: {original: '{"password": "correct-horse"}'}}
stringData: {password: correct-horse}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: registry.example/shop/web:1.4
          env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
          resources: {requests: {cpu: 250m}, limits: {memory: 512Mi}}
        - {name: proxy, image: 'envoyproxy/envoy:v1.31', resources: {requests: {cpu: 50m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: app, image: search, envFrom: [{configMapRef: {name: db}}], resources: {limits: {memory: 1Gi}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: shop}
spec:
  schedule: '@daily'
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: app, image: report, resources: {limits: {memory: 1Gi}}}]
          volumes: [{name: login, projected: {sources: [{secret: {name: db}}]}}]
---
apiVersion: v1
kind: Pod
metadata: {name: web-0, namespace: shop, labels: {team: checkout}}
spec:
  nodeName: billing
  containers:
    - name: app
      image: registry.example/shop/web:1.4
      env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
      resources: {requests: {cpu: 250m}, limits: {memory: 512Mi}}
    - {name: proxy, image: 'envoyproxy/envoy:v1.31', resources: {requests: {cpu: 50m}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db-0, namespace: shop, labels: {team: data}}
spec:
  nodeName: billing
  initContainers: [{name: restore, image: 'ghcr.io/acme/restore:2', resources: {requests: {cpu: 1500m}}}]
  containers: [{name: app, image: 'postgres:17', resources: {requests: {cpu: '1', memory: 1.1Gi}, limits: {memory: 2Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: migrate, namespace: shop, labels: {team: data}}
spec:
  nodeName: billing
  restartPolicy: Never
  containers: [{name: app, image: 'postgres:17', resources: {requests: {cpu: '4'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: debug, namespace: shop, annotations: {note: '=1+1'}}
spec:
  containers: [{name: shell, image: busybox, securityContext: {privileged: true}, resources: {requests: {cpu: 100m}}}]
