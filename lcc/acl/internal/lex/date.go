package lex

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateLayout is FIPA's form, except for the full stop that package time needs before a fraction.
const dateLayout = "20060102T150405.000"

var datePattern = regexp.MustCompile(`^([+-]?)(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})(Z?)$`)

// ParseDate reads a date in UTC (final Z), in local time, or relative to now (leading sign).
func ParseDate(s string) (time.Time, error) {
	match := datePattern.FindStringSubmatch(strings.ToUpper(s))
	if match == nil {
		return time.Time{}, fmt.Errorf("got %.40q, want a date like 20060102T150405000Z", s)
	}
	sign, fields, zone := match[1], match[2:9], time.Local
	if sign != "" {
		return relativeDate(sign, fields), nil
	}
	if match[9] == "Z" {
		zone = time.UTC
	}
	t, err := time.ParseInLocation(dateLayout, strings.ToUpper(s[:15])+"."+s[15:18], zone)
	// The zero time would turn a deadline long past into none.
	if err != nil || t.IsZero() {
		return time.Time{}, fmt.Errorf("date %s is out of range", s)
	}
	return t, nil
}

func relativeDate(sign string, fields []string) time.Time {
	field := func(i int) int {
		n, _ := strconv.Atoi(sign + fields[i]) // datePattern admits only digits
		return n
	}
	seconds := (field(3)*60+field(4))*60 + field(5)
	clock := time.Duration(seconds)*time.Second + time.Duration(field(6))*time.Millisecond
	return time.Now().UTC().AddDate(field(0), field(1), field(2)).Add(clock)
}

// FormatDate writes t in UTC, rounded down to a millisecond.
func FormatDate(t time.Time) (string, error) {
	t = t.UTC().Truncate(time.Millisecond)
	if t.Year() < 0 || t.Year() > 9999 || t.IsZero() {
		return "", errors.New("the date is out of range")
	}
	return strings.Replace(t.Format(dateLayout), ".", "", 1) + "Z", nil
}
