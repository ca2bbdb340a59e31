{{/* The host's variables for egress and sign-in, as JSON. */}}
{{- define "ax.boundary" -}}
{{- $egress := .Values.egress | default dict }}
{{- $routes := list }}
{{- /* In reverse, so that a host comes before the wildcard that covers it. */}}
{{- range $pattern, $to := $egress.routes }}
{{- $routes = prepend $routes (printf "%s=%s" $pattern $to) }}
{{- end }}
{{- $all := dict "AX_EGRESS_PRIVATE_CIDRS" $egress.privateCidrs "AX_EGRESS_ROUTES" $routes "AX_PUBLIC_URL" .Values.publicUrl }}
{{- with .Values.ingress }}
{{- if and .enabled .host .tls.enabled (not $.Values.publicUrl) (not (contains "*" .host)) }}
{{- $_ := set $all "AX_PUBLIC_URL" (print "https://" .host) }}
{{- end }}
{{- end }}
{{- if $egress.caConfigMap }}
{{- $_ := set $all "SSL_CERT_DIR" "/etc/ssl/certs:/etc/ax/authorities" }}
{{- end }}
{{- with .Values.oidc }}
{{- if or .issuer .clientId }}
{{- $_ := required "oidc.issuer is needed with oidc.clientId" .issuer }}
{{- $_ := required "oidc.clientId is needed with oidc.issuer" .clientId }}
{{- range $name, $value := omit . "existingSecret" }}
{{- $_ := set $all (print "AX_OIDC_" ($name | snakecase | upper)) $value }}
{{- end }}
{{- end }}
{{- end }}
{{- $set := dict }}
{{- range $name, $value := $all }}
{{- with $value }}
{{- $_ := set $set $name (kindIs "slice" . | ternary (join "," .) (include "ax.text" .)) }}
{{- end }}
{{- end }}
{{- toJson $set }}
{{- end }}
