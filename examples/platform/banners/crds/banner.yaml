apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: banners.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { plural: banners, kind: Banner }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { type: object, required: [text], properties: { text: { type: string } } }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
