# Made by `cargo xtask generate` from deploy/chart/templates/deployment.yaml.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kubefan
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefan
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubefan
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
spec:
  # While no replica answers, the hub cannot finish deleting namespaces.
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefan
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubefan
    spec:
      serviceAccountName: kubefan
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      # A preference, so that a hub of one node still runs both.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: kubefan
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kubefan
          image: "kubefan"
          args:
            - serve
            - --namespace=$(POD_NAMESPACE)
            - --secure-port=8443
            - --shutdown-delay-duration=5s
            - --logging-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: KUBEFAN_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: https
              containerPort: 8443
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {"limits":{"memory":"1Gi"},"requests":{"cpu":"100m","memory":"128Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
