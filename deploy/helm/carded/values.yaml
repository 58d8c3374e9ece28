# No image is published: build deploy/Dockerfile, and push it where the cluster can pull it.
image:
  repository: carded
  tag: latest
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. The URL at which hosts reach the registry.
publicURL: ""

# Required. A Secret with the keys database-url, operator-token and signing-key.pem.
# The token needs at least 16 random characters: openssl rand -hex 32.
# The chart makes none, so that no upgrade or uninstall can lose the signing key.
existingSecret: ""

# A kubernetes.io/tls Secret. With it the pods serve HTTPS, and follow its renewals.
tlsSecret: ""

# A ReadWriteMany claim for the journal, from which a restore carries revocations over when
# the database is gone. Without one, each pod's journal ends with the pod.
journal:
  existingClaim: ""

# CIDR ranges of the proxies whose X-Forwarded-For is believed.
trustedProxies: []

# Further settings, as a container's env: [{name: CARDED_CRAWL_INTERVAL, value: 30m}]
env: []

serve:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}

# With no replicas here, those that serve also crawl.
crawl:
  replicas: 0
  resources:
    requests: {cpu: 250m, memory: 512Mi}

service:
  type: ClusterIP
  port: 8420

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # Who may connect. Add the ingress controller and Prometheus.
  from:
    - podSelector: {}
  # What the pods may reach besides DNS. Add private origins, webhooks, proxies and
  # identity providers, and narrow the first rule to your database.
  egress:
    - ports: [{port: 5432, protocol: TCP}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
