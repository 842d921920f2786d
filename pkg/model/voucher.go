package model

const (
	// VoucherWebhook begins the name of each webhook that vouches for the API server's reviews.
	VoucherWebhook = "voucher-"
	// VoucherPath begins their path. A secret ends it.
	VoucherPath = "/admission/voucher/"
)

// Trust says whose reviews are answered.
type Trust struct {
	// Secrets may each end VoucherPath. The first is the one that the API server is given.
	Secrets []string
	// Anybody means that the webhooks are registered without those that vouch, so no review could have a voucher.
	Anybody bool
}
