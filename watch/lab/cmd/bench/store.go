//go:build linux

package main

import (
	"strings"

	etcd "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/runtime"
)

const keyPrefix = "/registry/"

func (f *farm) dialStore() {
	conn, err := grpc.NewClient(strings.TrimPrefix(f.Store, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	f.must(err)
	f.t.Cleanup(func() { _ = conn.Close() })
	f.store = etcd.NewKVClient(conn)
}

// put encodes an object as the API server would store it.
func (f *farm) put(key, apiVersion, kind string, obj interface{ Marshal() ([]byte, error) }) *etcd.RequestOp {
	raw, err := obj.Marshal()
	f.must(err)
	data, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: apiVersion, Kind: kind}, Raw: raw}).Marshal()
	f.must(err)
	return &etcd.RequestOp{
		Request: &etcd.RequestOp_RequestPut{
			RequestPut: &etcd.PutRequest{Key: []byte(keyPrefix + key), Value: append([]byte("k8s\x00"), data...)},
		},
	}
}

func remove(key string) *etcd.RequestOp {
	return &etcd.RequestOp{
		Request: &etcd.RequestOp_RequestDeleteRange{
			RequestDeleteRange: &etcd.DeleteRangeRequest{Key: []byte(keyPrefix + key)},
		},
	}
}

// commit gives all its operations one resourceVersion.
func (f *farm) commit(operations ...*etcd.RequestOp) {
	_, err := f.store.Txn(f.ctx, &etcd.TxnRequest{Success: operations})
	f.must(err)
}
