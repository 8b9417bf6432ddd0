package ui

import (
	"fmt"
	"math"
	"strings"

	"github.com/gdamore/tcell/v2"

	"kubevitals/ui/pane"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
)

// allPanes are the panes of the home screen, sorted by number.
var allPanes = pane.All()

// A paneGrid holds the list of each pane, and shares the home screen among them. The findings come first and the nodes
// second, both at full width. The other panes share a band of columns below.
type paneGrid struct {
	// lists is in the order of allPanes, and focus is an index into it.
	lists []widget.List
	focus int
	// isCrowded is set while a problem and the nodes need the room, so that a quiet pane shows only its title.
	isCrowded bool
}

// The indexes of the panes that have a fixed place.
const (
	findingsPane  = 0
	nodesPane     = 1
	firstBandPane = 2
)

const (
	// Below this size, only the pane with the focus is shown.
	minGridWidth  = 60
	minGridHeight = 12
	// The band has at least minBandColumns, and more if each can have bandColumnWidth cells.
	minBandColumns  = 2
	bandColumnWidth = 55
	// On a low screen, the band may still take smallBandHeight lines, as long as the nodes keep minNodesHeight.
	smallBandHeight = 7
	minNodesHeight  = 6
	// From this height on, the nodes and the band have room enough side by side.
	roomyHeight = 24
)

func newPaneGrid() paneGrid { return paneGrid{lists: make([]widget.List, len(allPanes))} }

func (g *paneGrid) findings() *widget.List { return &g.lists[findingsPane] }

func (g *paneGrid) focused() *widget.List { return &g.lists[g.focus] }

func (g *paneGrid) setRows(rows []widget.Rows) {
	for i := range g.lists {
		g.lists[i].SetRows(rows[i])
	}
}

// unpinAll lets the selection of every pane follow the worst row again.
func (g *paneGrid) unpinAll() {
	for i := range g.lists {
		g.lists[i].Pinned = false
	}
}

// moveFocus goes one step forward or back. Unless a pane is zoomed, it skips the empty panes, which are not on screen.
func (g *paneGrid) moveFocus(step int, zoomed bool) {
	for range g.lists {
		g.focus = (g.focus + step + len(g.lists)) % len(g.lists)
		if g.focus < firstBandPane || zoomed || !g.focused().Rows.Empty {
			return
		}
	}
}

// focusAt gives the focus to the pane at a position, if there is one.
func (g *paneGrid) focusAt(x, y int) {
	for i := range g.lists {
		if g.lists[i].Contains(x, y) {
			g.focus = i
		}
	}
}

// hideAll takes every pane's width away. Drawing gives it back to the panes that are on screen.
func (g *paneGrid) hideAll() {
	for i := range g.lists {
		g.lists[i].Width = 0
	}
}

func (g *paneGrid) widths() []int {
	widths := make([]int, len(g.lists))
	for i := range g.lists {
		widths[i] = g.lists[i].Width
	}
	return widths
}

// draw draws the panes, and returns how many lines the findings may take in this layout.
func (g *paneGrid) draw(screen tcell.Screen, c drawContext, a area, zoomed bool) (findingLines int) {
	switch {
	case zoomed:
		g.drawPane(screen, c, g.focus, a)
		return math.MaxInt32
	case a.width < minGridWidth || a.height < minGridHeight:
		g.drawPane(screen, c, g.focus, a)
		return a.height - titleHeight
	}
	findingLines = a.height / 2
	findingsArea, rest := a.splitTop(titleHeight + max(1, g.findings().LinesNeeded(a.width, findingLines)))
	g.drawPane(screen, c, findingsPane, findingsArea)
	g.drawNodesAndBand(screen, c, rest)
	return findingLines
}

// drawNodesAndBand gives the band what it needs, but only two fifths of the area if the nodes need the rest.
func (g *paneGrid) drawNodesAndBand(screen tcell.Screen, c drawContext, a area) {
	const dividerWidth = 1
	columns := g.bandColumns(a.width)
	columnWidth := (a.width+dividerWidth)/max(1, len(columns)) - dividerWidth
	nodesNeed := g.linesNeeded([]int{nodesPane}, a.width, a.height)
	g.isCrowded = c.frame.Problems > 0 && nodesNeed+smallBandHeight > a.height && a.height < roomyHeight
	bandNeeds := 0
	for _, column := range columns {
		bandNeeds = max(bandNeeds, g.linesNeeded(column, columnWidth, a.height))
	}
	// The band may have what the nodes leave, or else two fifths of the area or its allowance on a low screen.
	bandLimit := max(a.height-nodesNeed, min(max(smallBandHeight, a.height*2/5), a.height-minNodesHeight), titleHeight)
	nodesArea, band := a.splitTop(min(nodesNeed, a.height-min(bandNeeds, bandLimit)))
	g.drawPane(screen, c, nodesPane, nodesArea)

	for i, column := range columns {
		columnArea := area{x: i * (columnWidth + dividerWidth), y: band.y, width: columnWidth, height: band.height}
		if i == len(columns)-1 { // The last column takes what the division left over.
			columnArea.width = a.width - columnArea.x
		}
		g.drawColumn(screen, c, column, columnArea)
		if i > 0 {
			const selected = false
			divider := term.Track.Text("%s", c.glyphs.Divider)
			for line := range band.height {
				divider.Draw(screen, columnArea.x-dividerWidth, band.y+line, dividerWidth, selected)
			}
		}
	}
}

// bandColumns deals the indexes of the band's panes into columns. An empty pane has no place, unless it has the focus.
func (g *paneGrid) bandColumns(width int) [][]int {
	var shown []int
	for i := firstBandPane; i < len(g.lists); i++ {
		if !g.lists[i].Rows.Empty || i == g.focus {
			shown = append(shown, i)
		}
	}
	columns := make([][]int, min(len(shown), max(minBandColumns, width/bandColumnWidth)))
	for n, i := range shown {
		columns[n%len(columns)] = append(columns[n%len(columns)], i)
	}
	return columns
}

// linesNeeded counts the lines of some panes with their titles. It counts no more than limit lines of any one pane.
func (g *paneGrid) linesNeeded(panes []int, width, limit int) int {
	lines := 0
	for _, i := range panes {
		lines += titleHeight
		if !g.isFolded(i) {
			lines += g.lists[i].LinesNeeded(width, limit)
		}
	}
	return lines
}

// isFolded reports whether the pane needs only its title.
func (g *paneGrid) isFolded(i int) bool {
	return g.isCrowded && i != g.focus && g.lists[i].Rows.Quiet != ""
}

// drawColumn stacks some panes. Each gets what it needs, as far as that leaves the panes below it their share.
func (g *paneGrid) drawColumn(screen tcell.Screen, c drawContext, panes []int, a area) {
	for n, i := range panes {
		height := a.height
		if below := panes[n+1:]; len(below) > 0 {
			unneededBelow := a.height - g.linesNeeded(below, a.width, a.height)
			equalShare := a.height / (1 + len(below))
			height = min(g.linesNeeded([]int{i}, a.width, a.height), max(unneededBelow, equalShare))
		}
		own, rest := a.splitTop(height)
		g.drawPane(screen, c, i, own)
		a = rest
	}
}

func (g *paneGrid) drawPane(screen tcell.Screen, c drawContext, i int, a area) {
	list := &g.lists[i]
	placeBelowTitle(list, a)
	// Until the operator acts on the pane, it shows its first rows, even if the selected row is then out of view.
	if !list.Pinned {
		list.Top = 0
	} else if list.Selected().ID != "" {
		list.ScrollToCursor()
	}
	title := allPanes[i].Title(c.frame)
	if a.height == titleHeight && list.Rows.Quiet != "" {
		name, _, _ := strings.Cut(strings.ReplaceAll(title, ";", ","), ",")
		title = name + ": " + list.Rows.Quiet
		list = &widget.List{} // Its title need not count the rows that are out of view.
	}
	drawList(screen, c, list, fmt.Sprintf("%d %s", i+1, title), a, i == g.focus)
}
