{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "carded.name" . }}
  labels:
    {{- include "carded.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "carded.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty "from" would admit everyone. */}}
  {{- with .Values.networkPolicy.from }}
  ingress:
    - ports: [{port: http, protocol: TCP}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- with .Values.networkPolicy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
