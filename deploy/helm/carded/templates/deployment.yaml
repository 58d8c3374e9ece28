{{- $name := include "carded.name" . }}
{{- $secret := required "existingSecret must name a Secret" .Values.existingSecret }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- $crawlers := gt (int .Values.crawl.replicas) 0 }}
{{- range $component := ternary (list "serve" "crawl") (list "serve") $crawlers }}
{{- $settings := index $.Values $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels:
    {{- include "carded.labels" $ | nindent 4 }}
spec:
  replicas: {{ $settings.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "carded.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "carded.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
    spec:
      automountServiceAccountToken: false
      # Service links would set variables with the prefix of carded's own.
      enableServiceLinks: false
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "carded.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $component }}
      containers:
        - name: carded
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - serve
            - --role={{ ternary $component "both" $crawlers }}
            {{- if $.Values.tlsSecret }}
            - --tls-cert=/etc/carded/tls/tls.crt
            - --tls-key=/etc/carded/tls/tls.key
            {{- end }}
          env:
            - name: CARDED_PUBLIC_URL
              value: {{ required "publicURL must be set" $.Values.publicURL | quote }}
            - name: CARDED_ALLOWED_HOSTS
              value: {{ $name }},{{ $name }}.{{ $.Release.Namespace }},{{ $name }}.{{ $.Release.Namespace }}.svc,{{ $name }}.{{ $.Release.Namespace }}.svc.cluster.local
            - name: CARDED_SIGNING_KEY
              value: /etc/carded/keys/signing-key.pem
            - name: CARDED_JOURNAL_DIR
              value: /var/lib/carded-journal
            - name: CARDED_LOG_FORMAT
              value: json
            - name: CARDED_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: database-url}
            - name: CARDED_OPERATOR_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: operator-token}
            {{- with $.Values.trustedProxies }}
            - name: CARDED_TRUSTED_PROXIES
              value: {{ join "," . | quote }}
            {{- end }}
            {{- with $.Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8420}
          # The port opens only after migrations, and once the view is loaded.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          # The Service needs a moment to stop sending requests.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson $settings.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/carded}
            - {name: journal, mountPath: /var/lib/carded-journal}
            - {name: keys, mountPath: /etc/carded/keys, readOnly: true}
            {{- if $.Values.tlsSecret }}
            - {name: tls, mountPath: /etc/carded/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: cache, emptyDir: {}}
        {{- with $.Values.journal.existingClaim }}
        - {name: journal, persistentVolumeClaim: {claimName: {{ quote . }} } }
        {{- else }}
        - {name: journal, emptyDir: {}}
        {{- end }}
        - name: keys
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 288 # 0440
            items: [{key: signing-key.pem, path: signing-key.pem}]
        {{- with $.Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
{{- end }}
