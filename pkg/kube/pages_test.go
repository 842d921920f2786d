package kube

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// shelf serves like sets in pages, and notes how many each page had.
type shelf struct {
	set   appsv1.StatefulSet
	count int
	pages []int
}

func (s *shelf) List(_ context.Context, options metav1.ListOptions) (*appsv1.StatefulSetList, error) {
	first, _ := strconv.Atoi(options.Continue)
	end := min(s.count, first+int(options.Limit))
	s.pages = append(s.pages, end-first)
	page := &appsv1.StatefulSetList{Items: slices.Repeat([]appsv1.StatefulSet{s.set}, end-first)}
	if end < s.count {
		page.Continue = strconv.Itoa(end)
	}
	return page, nil
}

func (*shelf) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) { return nil, nil }

func TestALiveListTakesOneRequestUnlessItsObjectsAreLarge(t *testing.T) {
	for _, tc := range []struct {
		size, count int
		want        []int
	}{{8 << 10, 1000, []int{1000}}, {900 << 10, 20, []int{9, 9, 2}}, {1200 << 10, 8, []int{3, 3, 2}}} {
		api := &shelf{count: tc.count}
		api.set.Spec.ServiceName = strings.Repeat("x", tc.size)
		pages := &pager[*appsv1.StatefulSet, *appsv1.StatefulSetList]{api: api}
		pages.note(&api.set)
		seen := 0
		if _, err := pages.each(t.Context(), "", livePage, func(*appsv1.StatefulSet) { seen++ }); err != nil || seen != tc.count || !slices.Equal(api.pages, tc.want) {
			t.Errorf("%d sets of %d bytes: saw %d in pages of %v, %v; want pages of %v", tc.count, tc.size, seen, api.pages, err, tc.want)
		}
	}
}
