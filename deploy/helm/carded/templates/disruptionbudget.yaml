{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "carded.name" . }}
  labels:
    {{- include "carded.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "carded.selector" . | nindent 6 }}
      app.kubernetes.io/component: serve
{{- end }}
