package frames

import (
	"encoding/binary"
	"errors"
)

// JoinFields puts each field after its length. Journals and headers are stored so.
func JoinFields(fields [][]byte) (data []byte) {
	for _, field := range fields {
		data = binary.AppendUvarint(data, uint64(len(field)))
		data = append(data, field...)
	}
	return data
}

// SplitFields undoes [JoinFields].
func SplitFields(data []byte) (fields [][]byte, _ error) {
	for len(data) > 0 {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, errors.New("a field is cut short")
		}
		data = data[n:]
		fields = append(fields, data[:size:size])
		data = data[size:]
	}
	return fields, nil
}
