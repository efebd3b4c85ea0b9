# A job for each run. docs/machines.md has the launcher that dispatches it.
job "sweepboard-worker" {
  type = "batch"
  parameterized { meta_required = ["args"] }
  group "worker" {
    restart { attempts = 0 }
    reschedule {
      attempts  = 0
      unlimited = false
    }
    task "worker" {
      driver       = "docker"
      kill_timeout = "180s" # capped by the client's max_kill_timeout
      config {
        image      = "IMAGE"
        entrypoint = ["sh", "-c", "git clone -q $REPOSITORY repo && cd repo && exec sweepboard $NOMAD_META_args"]
      }
      template { # REPOSITORY, git's credentials, the board's token and the agent's key
        data        = "{{ with nomadVar \"nomad/jobs/sweepboard-worker\" }}{{ range .Tuples }}{{ .K }}={{ .V | toJSON }}\n{{ end }}{{ end }}"
        destination = "secrets/env"
        env         = true
      }
    }
  }
}
