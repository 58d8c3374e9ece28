{{- define "carded.name" -}}
{{- ternary .Release.Name (printf "%s-carded" .Release.Name) (contains "carded" .Release.Name) | trunc 57 | trimSuffix "-" -}}
{{- end -}}

{{- define "carded.selector" -}}
app.kubernetes.io/name: carded
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "carded.labels" -}}
{{ include "carded.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}
