package kube

import (
	"context"
	"errors"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A page is in memory whole, and several times over while it is decoded.
const (
	// watchedPage sets the peak at start-up. livePage has room for the largest group of ordinary sets.
	watchedPage = 512 << 10
	livePage    = 8 << 20
	// firstPage is how many objects are asked for while nothing is known of their size.
	firstPage = 10
	maxPage   = 1000
	// Outsize objects come in short pages, since the watch and the webhook hold copies of them at the same time.
	outsize     = 1 << 20
	outsizePage = 3
)

// pager lists one kind of object in pages of a bounded size, going by the largest that it has seen.
type pager[O apiObject, L runtime.Object] struct {
	api     listWatcher[L]
	largest atomic.Int64
}

func (p *pager[O, L]) note(object O) {
	if size := int64(object.Size()); size > p.largest.Load() {
		p.largest.Store(size)
	}
}

func (p *pager[O, L]) limit(pageBytes int64) int64 {
	switch largest := p.largest.Load(); {
	case largest == 0:
		return firstPage
	case largest > outsize:
		return outsizePage
	default:
		return min(max(pageBytes/largest, firstPage/2), maxPage)
	}
}

// each visits the objects as of one moment, and returns its resourceVersion.
func (p *pager[O, L]) each(ctx context.Context, selector string, pageBytes int64, visit func(O)) (string, error) {
	// With any resourceVersion, the API server's cache would ignore the limit.
	for options := (metav1.ListOptions{LabelSelector: selector}); ; {
		options.Limit = p.limit(pageBytes)
		pageCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := p.api.List(pageCtx, options)
		cancel()
		if err != nil {
			return "", err
		}
		listMeta, errMeta := meta.ListAccessor(page)
		errItems := meta.EachListItem(page, func(object runtime.Object) error {
			p.note(object.(O))
			visit(object.(O))
			return nil
		})
		if err := errors.Join(errMeta, errItems); err != nil {
			return "", err
		}
		if options.Continue = listMeta.GetContinue(); options.Continue == "" {
			return listMeta.GetResourceVersion(), nil
		}
	}
}
