{{- /* `helm upgrade --reuse-values` leaves out the values that an older chart lacked. */}}
{{- $port := .Values.port | default 8443 | int }}
{{- $hostNetwork := .Values.hostNetwork | default false }}
{{- if and $hostNetwork (eq $port 10250) }}
{{- fail "with hostNetwork, port 10250 is the kubelet's: choose another port" }}
{{- end }}
{{- $cache := include "kubefan.cache" . | fromJson }}
{{- $volumes := .Values.volumes }}
{{- $mounts := .Values.volumeMounts }}
{{- $history := include "kubefan.history" . | fromJson }}
{{- $stopsFirst := or $hostNetwork (ne $history.claim "") }}
{{- if $history.claim }}
{{- $volumes = append $volumes (dict "name" "history" "persistentVolumeClaim" (dict "claimName" "kubefan-history")) }}
{{- $mounts = append $mounts (dict "name" "history" "mountPath" "/var/lib/kubefan") }}
{{- end }}
{{- if .Values.certManager }}
{{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" "kubefan-serving")) }}
{{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/etc/kubefan/tls" "readOnly" true) }}
{{- end }}
{{- $annotations := .Values.podAnnotations }}
{{- if .Values.credentialProviders }}
{{- $volumes = append $volumes (dict "name" "providers" "secret" (dict "secretName" "kubefan-credential-providers")) }}
{{- $mounts = append $mounts (dict "name" "providers" "mountPath" "/etc/kubefan/providers" "readOnly" true) }}
{{- /* The server reads the file once, so a change must replace the pods. */}}
{{- $annotations = merge (dict "kubefan.io/providers-digest" (toJson .Values.credentialProviders | sha256sum)) $annotations }}
{{- end }}
{{- if .Values.healthRules }}
{{- $volumes = append $volumes (dict "name" "health" "configMap" (dict "name" "kubefan-health-rules")) }}
{{- $mounts = append $mounts (dict "name" "health" "mountPath" "/etc/kubefan/health" "readOnly" true) }}
{{- $annotations = merge (dict "kubefan.io/health-rules-digest" (toJson .Values.healthRules | sha256sum)) $annotations }}
{{- end }}
{{- if .Values.credentialPlugins }}
{{- $volumes = concat $volumes (list (dict "name" "plugins" "emptyDir" dict) (dict "name" "home" "emptyDir" dict)) }}
{{- $mounts = concat $mounts (list (dict "name" "plugins" "mountPath" "/plugins" "readOnly" true) (dict "name" "home" "mountPath" "/tmp")) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubefan
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
spec:
  # While no replica answers, the hub cannot finish deleting namespaces.
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- /* A new pod cannot start while an old one holds the node's port, or the volume. */}}
      maxUnavailable: {{ ternary 1 0 $stopsFirst }}
      maxSurge: {{ ternary 0 1 $stopsFirst }}
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefan
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubefan
        {{- range $key, $value := omit .Values.podLabels "app.kubernetes.io/name" }}
        {{ toJson $key }}: {{ toString $value | toJson }}
        {{- end }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- with $volumes }}
      volumes: {{ toJson . }}
      {{- end }}
      {{- if $hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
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
        {{- if $history.claim }}
        fsGroup: 65532
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.credentialPlugins }}
      initContainers:
        {{- range . }}
        - name: {{ print "plugin-" .name | toJson }}
          image: {{ toJson .image }}
          command: {{ list "cp" "-L" .path (print "/plugins/" .name) | toJson }}
          volumeMounts:
            - {name: plugins, mountPath: /plugins}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 128Mi}
          securityContext:
            {{- with .runAsUser }}
            runAsUser: {{ int64 . }}
            {{- end }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
        {{- end }}
      {{- end }}
      containers:
        - name: kubefan
          image: {{ required "no image of kubefan is published: build one with `cargo xtask image` and pass --set image=IMAGE" .Values.image | quote }}
          args:
            - serve
            - --namespace=$(POD_NAMESPACE)
            - --secure-port={{ $port }}
            - --shutdown-delay-duration=5s
            - --logging-format=json
            {{- if .Values.certManager }}
            - --tls-cert-file=/etc/kubefan/tls/tls.crt
            - --tls-private-key-file=/etc/kubefan/tls/tls.key
            - --tls-ca-file=/etc/kubefan/tls/ca.crt
            {{- end }}
            {{- if .Values.credentialProviders }}
            - --credential-providers=/etc/kubefan/providers/providers.json
            {{- end }}
            {{- if .Values.healthRules }}
            - --health-rules=/etc/kubefan/health/rules.yaml
            {{- end }}
            {{- range $source, $namespaces := include "kubefan.imports" . | fromJson }}
            - --import={{ $source }}={{ join "," $namespaces }}
            {{- end }}
            {{- range concat $cache.flags $history.flags }}
            - {{ toJson . }}
            {{- end }}
            {{- /* The kubelet expands $(NAME) in arguments, and reads $$ as $. */}}
            {{- range .Values.serveFlags }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          {{- with $mounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: KUBEFAN_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- with $history.secretName }}
            - name: KUBEFAN_HISTORY_STORE
              valueFrom:
                secretKeyRef: {name: {{ toJson . }}, key: uri}
            {{- end }}
            {{- if .Values.credentialPlugins }}
            # Plugins keep caches there.
            - {name: HOME, value: /tmp}
            {{- end }}
          ports:
            - name: https
              containerPort: {{ $port }}
              {{- if $hostNetwork }}
              hostPort: {{ $port }}
              {{- end }}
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
          resources: {{ toJson $cache.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kubefan
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kubefan
