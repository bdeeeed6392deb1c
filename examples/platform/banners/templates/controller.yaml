apiVersion: v1
kind: ServiceAccount
metadata: { name: banners }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: banners }
rules:
  - { apiGroups: [example.com], resources: [banners, banners/status], verbs: [get, list, watch, patch] }
  - { apiGroups: [''], resources: [configmaps], verbs: [create, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: banners }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: banners }
subjects: [{ kind: ServiceAccount, name: banners, namespace: '{{ .Release.Namespace }}' }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: banners }
spec:
  selector: { matchLabels: { app: banners } }
  template:
    metadata: { labels: { app: banners } }
    spec:
      serviceAccountName: banners
      terminationGracePeriodSeconds: 1
      containers:
        - name: controller
          image: alpine/kubectl:1.34.1
          command:
            - sh
            - -c
            # Publishes each Banner's text in a ConfigMap, and then reports it Ready.
            - |
              while sleep 1; do
                kubectl get banners --watch -o jsonpath='{.metadata.name} {.metadata.generation} {.spec.text}{"\n"}' |
                while read -r name generation text; do
                  kubectl create configmap "banner-$name" --from-literal "text=$text" --dry-run=client -o json |
                    kubectl apply --server-side --validate=false -f - &&
                  kubectl patch banner "$name" --subresource status --type merge -p "{\"status\": {
                    \"observedGeneration\": $generation, \"conditions\": [{\"type\": \"Ready\", \"status\": \"True\"}]}}"
                done
              done
