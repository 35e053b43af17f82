# The undo records live in the cluster, so the pod needs no volume of its own.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kafka-restore-expired
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 240
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: restore
              image: kafka-pipekit:0.1.0 # built from the Dockerfile beside this file
              args: [restore, --expired]
              env:
                - name: KAFKA_BOOTSTRAP_SERVER
                  value: kafka-bootstrap:9092
                # For a secured cluster, mount a Secret and name its file:
                # - name: KAFKA_COMMAND_CONFIG
                #   value: /etc/kafka/client.properties
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
