apiVersion: v1
kind: Service
metadata:
  name: {{ include "carded.name" . }}
  labels:
    {{- include "carded.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "carded.selector" . | nindent 4 }}
    app.kubernetes.io/component: serve
  ports:
    - name: {{ ternary "http" "https" (empty .Values.tlsSecret) }}
      port: {{ .Values.service.port }}
      targetPort: http
