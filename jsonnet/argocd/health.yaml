# A patch for Argo CD's ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file health.yaml
data:
  resource.customizations.health.apps_StatefulSet: |
    -- This replaces Argo CD's own check for every StatefulSet, so it also covers those outside a rollout group.
    local spec, status = obj.spec, obj.status or {}
    local strategy = spec.updateStrategy or {}
    local wanted = spec.replicas or 1
    -- Kubernetes leaves out a count of zero.
    local updated, available = status.updatedReplicas or 0, status.availableReplicas or 0

    local function progressing(message)
      return { status = "Progressing", message = message }
    end

    -- trino-rollout marks the sets of a rollout group. A mark that ends a sync's wait must be about this generation.
    local marks = (obj.metadata.labels or {})["rollout-group"] and obj.metadata.annotations or {}
    local state, reason = marks["trino-rollout/state"] or "done", marks["trino-rollout/reason"]
    local ends = ({ suspended = "Suspended", degraded = "Degraded" })[state]
    if ends and marks["trino-rollout/state-generation"] == obj.metadata.generation .. "" then
      return { status = ends, message = reason }
    elseif ends then
      return progressing("Waiting for trino-rollout to see the last change")
    elseif state ~= "done" then
      return progressing(reason)
    end

    if (status.observedGeneration or 0) < obj.metadata.generation then
      return progressing("Waiting for Kubernetes to see the last change")
    end

    -- Count pods: under OnDelete, currentRevision does not say which revision they run.
    local due = wanted
    if strategy.type == "OnDelete" and (obj.metadata.labels or {})["rollout-group"] == nil then
      due = 0 -- Nobody is going to restart them.
    elseif strategy.rollingUpdate ~= nil then
      due = wanted - (strategy.rollingUpdate.partition or 0)
    end

    local counts = updated .. " of " .. wanted .. " pods are up to date"
    if updated < due then
      return progressing(counts)
    end
    if available < wanted then
      return progressing(available .. " of " .. wanted .. " pods are available")
    end
    return { status = "Healthy", message = counts }
  resource.customizations.health.apps_Deployment: |
    -- This replaces Argo CD's own check for every Deployment, which calls a paused one Suspended whoever paused it.
    local spec, status = obj.spec, obj.status or {}
    local wanted = spec.replicas or 1
    local pods, updated, available = status.replicas or 0, status.updatedReplicas or 0, status.availableReplicas or 0

    local function progressing(message)
      return { status = "Progressing", message = message }
    end

    -- trino-rollout marks the sets of a rollout group. A mark that ends a sync's wait must be about this generation.
    local marks = (obj.metadata.labels or {})["rollout-group"] and obj.metadata.annotations or {}
    local state, reason = marks["trino-rollout/state"] or "done", marks["trino-rollout/reason"]
    local ends = ({ suspended = "Suspended", degraded = "Degraded" })[state]
    if ends and marks["trino-rollout/state-generation"] == obj.metadata.generation .. "" then
      return { status = ends, message = reason }
    elseif ends then
      return progressing("Waiting for trino-rollout to see the last change")
    elseif state ~= "done" then
      return progressing(reason)
    end

    if spec.paused and (obj.metadata.annotations or {})["trino-rollout/held"] ~= nil then
      return progressing("trino-rollout is rolling it")
    end
    if spec.paused then
      return { status = "Suspended", message = "The Deployment is paused" }
    end
    if (status.observedGeneration or 0) < obj.metadata.generation then
      return progressing("Waiting for Kubernetes to see the last change")
    end
    for i = 1, #(status.conditions or {}) do
      local condition = status.conditions[i]
      if condition.type == "Progressing" and condition.reason == "ProgressDeadlineExceeded" then
        return { status = "Degraded", message = "The Deployment has passed its progress deadline" }
      end
    end

    local counts = updated .. " of " .. wanted .. " pods are up to date"
    if updated < wanted or pods > updated then
      return progressing(counts)
    end
    if available < wanted then
      return progressing(available .. " of " .. wanted .. " pods are available")
    end
    return { status = "Healthy", message = counts }
