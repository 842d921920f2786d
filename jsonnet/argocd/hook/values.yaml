# Required: the daemon's image.
image: ""
imagePullSecrets: []
# The daemon's namespace, if that is not the Application's.
namespace: ""
# It must cover a whole rollout, with its soaks.
timeout: 3h
